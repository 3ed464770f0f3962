apiVersion: 1
providers:
  - { name: Sonofold, type: file, options: { path: /etc/grafana/dashboards } }
