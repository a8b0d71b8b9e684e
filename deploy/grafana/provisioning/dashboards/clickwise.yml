apiVersion: 1
providers:
  - name: Clickwise
    type: file
    options:
      path: /etc/grafana/dashboards
