"""The cluster, its topics and how to log in."""

from .section import Count, Section


class KafkaSettings(Section, frozen=True):
    partitions: Count = 4
    item_partitions: Count = 1
