global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

scrape_configs:
  # The alerts and the dashboard select this job by its name.
  - job_name: clickwise
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 8080
        refresh_interval: 10s
