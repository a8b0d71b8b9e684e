apiVersion: v2
name: clickwise
description: A real-time recommender. This chart is linted and rendered in CI, and has not met a cluster.
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.25.0-0"
