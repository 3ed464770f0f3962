# For docker-compose.yml. A name stands for all of a service's replicas.
global: { scrape_interval: 15s, evaluation_interval: 15s }
rule_files: [rules.yml]
scrape_configs:
  - job_name: sonofold
    dns_sd_configs:
      - type: A
        port: 9464
        names: [gateway, preprocess, aggregator, classifier, web, fold-0, fold-1, fold-2, fold-3,
                fold-4, fold-5, fold-6, fold-7, fold-8, fold-9]
    relabel_configs:
      - { source_labels: [__meta_dns_name, __address__], separator: " ", target_label: instance }
