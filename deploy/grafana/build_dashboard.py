"""Writes dashboards/clickwise.json. Run it after changing a panel; a test fails until then."""

from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueColorMode
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DataSourceRef,
    Threshold,
    ThresholdsMode,
)

TARGET = Path(__file__).parent / "dashboards/clickwise.json"
SOURCE = DataSourceRef(type_val="prometheus", uid="prometheus")
EXPLORING = "exploring"


def rate(metric: str, by: str = "") -> str:
    return f"sum by ({by}) (rate(clickwise_{metric}[$__rate_interval]))"


def quantile(share: float, metric: str, labels: str = "") -> str:
    return f"histogram_quantile({share}, {rate(f'{metric}_seconds_bucket{labels}', 'le')})"


def quantiles(metric: str, labels: str = "") -> dict[str, str]:
    return {"median": quantile(0.5, metric, labels), "99th percentile": quantile(0.99, metric, labels)}


def hit_rate(by: str = "") -> str:
    return f"{rate('list_hits_total', by)} / {rate('list_chances_total', by)}"


def fill(panel: Any, title: str, text: str, unit: str, queries: dict[str, str]) -> Any:
    panel.title(title).description(text).unit(unit).datasource(SOURCE)
    for name, (legend, expression) in zip("ABCD", queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(name).expr(expression).legend_format(legend))
    return panel


def figure(title: str, text: str, unit: str, expression: str, *colors: tuple[float | None, str]) -> Any:
    steps = [Threshold(value=value, color=color) for value, color in colors or [(None, "blue")]]
    panel = fill(stat.Panel(), title, text, unit, {title: expression}).span(4).height(4)
    panel.thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    return panel.color_mode(BigValueColorMode.VALUE)


def graph(title: str, text: str, unit: str, queries: dict[str, str]) -> Any:
    panel = fill(timeseries.Panel(), title, text, unit, queries).span(8).height(8)
    return panel.min(0).fill_opacity(10).legend(common.VizLegendOptions().show_legend(True))


def at_a_glance() -> list[Any]:
    return [
        figure(
            "Workers ready", "Restored and serving.", "none", "sum(clickwise_ready) or vector(0)",
            (None, "red"), (1, "green"),
        ),
        figure(
            "Alerts firing", "docs/operations.md has a runbook for each.", "none",
            'count(ALERTS{alertname=~"Clickwise.*",alertstate="firing"}) or vector(0)',
            (None, "green"), (1, "red"),
        ),
        figure("Events a second", "Of all kinds.", "short", rate("events_total")),
        figure(
            "Event to list", "99th percentile.", "s", quantile(0.99, "event_to_list"),
            (None, "green"), (1, "orange"), (5, "red"),
        ),
        figure("Lag", "Records waiting, in all stages.", "short", "sum(clickwise_lag_records)"),
        figure("Hit rate", "How often the next item was in the last list.", "percentunit", hit_rate()),
    ]  # fmt: skip


def business() -> list[Any]:
    def total(metric: str, window: str, by: str = "") -> str:
        return f"sum by ({by}) (increase(clickwise_{metric}_total[{window}]))"

    def hourly(metric: str) -> str:
        return total(metric, "1h", "placement")

    purchases = 'sum(increase(clickwise_events_total{kind="purchase"}[1d]))'
    return [
        figure("Lists shown", "In 24 hours.", "short", total("shown", "1d")),
        figure("Clicks", "On lists, in 24 hours.", "short", total("clicks", "1d")),
        figure("Orders from lists", "After such a click, in 24 hours.", "short", total("purchases", "1d")),
        figure(
            "Revenue from lists", "Less returns, in 24 hours, in the shop's currency.", "short",
            f"{total('revenue', '1d')} - {total('refunds', '1d')}",
        ),
        figure("Items bought", "On the whole site, in 24 hours.", "short", purchases),
        figure(
            "Catalog updates", "Feeds and changes, in 26 hours.", "short", total("catalog_updates", "26h"),
            (None, "orange"), (0.5, "green"),
        ),
        graph("Clicks by placement", "In the hour before.", "short", {"{{placement}}": hourly("clicks")}),
        graph(
            "Click rate by placement", "Clicks for each list shown, in the hour before.", "percentunit",
            {"{{placement}}": f"{hourly('clicks')} / {hourly('shown')}"},
        ),
        graph(
            "Revenue by placement", "In the hour before. Only a test shows how much of it the lists add.",
            "short", {"{{placement}}": hourly("revenue")},
        ),
    ]  # fmt: skip


def earning_clicks() -> list[Any]:
    by = "variant, reason"
    exploring = rate(f'list_entries_total{{reason="{EXPLORING}"}}')
    return [
        graph(
            "Hit rate by variant", "How often the next item was in the user's last published list.",
            "percentunit", {"{{variant}}": hit_rate("variant")},
        ),
        graph(
            "Click rate by variant and reason", "Hits for each published entry.", "percentunit",
            {"{{variant}}: {{reason}}": f"{rate('list_hits_total', by)} / {rate('list_entries_total', by)}"},
        ),
        graph(
            "Users who click", "Share of a variant's users with a click that names a list, since the start.",
            "percentunit", {"{{variant}}": "max by (variant) (clickwise_clicking_users_ratio)"},
        ),
        graph(
            "Entries by reason", "Why items are in lists.", "short",
            {"{{reason}}": rate("list_entries_total", "reason")},
        ),
        graph(
            "Exploration share", "Entries that try an uncertain item.", "percentunit",
            {"exploring": f"({exploring} or vector(0)) / {rate('list_entries_total')}"},
        ),
        graph(
            "Coverage", "Share of items that a worker has put in a list since it started.", "percentunit",
            {"{{instance}}": "clickwise_coverage_ratio"},
        ),
    ]  # fmt: skip


def stream() -> list[Any]:
    return [
        graph("Events by kind", "A second.", "short", {"{{kind}}": rate("events_total", "kind")}),
        graph(
            "Not counted", "Rejected by cause, retries and unmapped names, a second.", "short",
            {
                "{{cause}}": rate("rejects_total", "cause"),
                "duplicates": rate("duplicates_total"),
                "ignored": rate("ignored_events_total"),
            },
        ),
        graph("Lists published", "By cause, a second.", "short", {"{{cause}}": rate("lists_total", "cause")}),
        graph(
            "Lag by stage", "Records waiting. After intake, a record holds many events.", "short",
            {"{{stage}}": "sum by (stage) (clickwise_lag_records)"},
        ),
        graph("Event-to-list latency", "For the oldest event of a batch.", "s", quantiles("event_to_list")),
        graph(
            "Folds", "How long a fold takes, and the age of the oldest model.", "s",
            {
                **quantiles("batch_duration", '{stage="item"}'),
                "model age": "max(clickwise_model_age_seconds)",
            },
        ),
    ]  # fmt: skip


def workers() -> list[Any]:
    lists = '{route="/v1/users/{user}/recommendations"}'
    return [
        graph(
            "Users and items", "Users are split between workers. Each holds all items.", "short",
            {"users on {{instance}}": "clickwise_users", "items": "max(clickwise_items)"},
        ),
        graph(
            "Disk and memory", "The state folder and resident memory.", "bytes",
            {
                "disk on {{instance}}": "clickwise_state_bytes",
                "memory on {{instance}}": 'process_resident_memory_bytes{job="clickwise"}',
            },
        ),
        graph(
            "CPU", "A worker near 100% is full: add another.", "percentunit",
            {"{{instance}}": 'rate(process_cpu_seconds_total{job="clickwise"}[$__rate_interval])'},
        ),
        graph(
            "Rebalances and restore", "Rebalances in 5 minutes, and changelog records to go.", "short",
            {
                "rebalances": "max(increase(clickwise_rebalances_total[5m]))",
                "to restore on {{instance}}": "clickwise_restore_remaining_records",
            },
        ),
        graph(
            "HTTP requests", "By status, a second.", "reqps",
            {"{{code}}": rate('http_requests_total{route=~"/v1/.*"}', "code")},
        ),
        graph("HTTP list latency", "Time to answer.", "s", quantiles("http_request_duration", lists)),
    ]  # fmt: skip


def build() -> str:
    board = dashboard.Dashboard("Clickwise").uid("clickwise").refresh("10s").time("now-30m", "now")
    board.tooltip(DashboardCursorSync.CROSSHAIR)
    rows = {
        "At a glance": at_a_glance(),
        "The business": business(),
        "Does it earn clicks?": earning_clicks(),
        "The stream": stream(),
        "Workers": workers(),
    }
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, panel in enumerate(built.panels or [], 1):
        panel.id_val = number
    return JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"


if __name__ == "__main__":
    TARGET.write_text(build())
