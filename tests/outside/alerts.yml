# For `promtool test rules`. In each case, that one alert fires and no other.
rule_files: [../../deploy/prometheus/rules.yml]
tests:
  - name: A fold is never scheduled
    interval: 1m
    input_series:
      - &gateway { series: 'sonofold_ready{part="gateway"}', values: 1x30 }
      - { series: 'sonofold_hedges_total{backend="fold-3"}', values: 0x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldPartMissing"}', value: 1 }] }
  - name: A fold's container stops
    interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_hedges_total{backend="fold-3"}', values: 0x30 }
      - { series: 'sonofold_ready{part="fold-3"}', values: 1x10 stale }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldPartMissing"}', value: 1 }] }
  - name: One of its two replicas stops
    interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_hedges_total{backend="fold-3"}', values: 0x30 }
      - { series: 'sonofold_ready{part="fold-3",instance="a"}', values: 1x10 stale }
      - { series: 'sonofold_ready{part="fold-3",instance="b"}', values: 1x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [] }
  - name: The gateway's container stops
    interval: 1m
    input_series:
      - { series: 'sonofold_ready{part="gateway"}', values: 1x10 stale }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldDown"}', value: 1 }] }
  - name: The gateway is never scheduled
    interval: 1m
    input_series:
      - { series: 'sonofold_ready{part="fold-3"}', values: 1x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldDown"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'up{job="sonofold"}', values: 0x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldReplicaDown"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_call_seconds_count{method="Segment",code="OK"}', values: 0+90x30 }
      - { series: 'sonofold_call_seconds_count{method="Segment",code="UNAVAILABLE"}', values: 0+2x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldFailing"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_call_seconds_count{method="Segment",code="OK"}', values: 0+90x30 }
      - { series: 'sonofold_call_seconds_count{method="Classify",code="RESOURCE_EXHAUSTED"}', values: 0+2x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldOverloaded"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_call_seconds_bucket{method="Segment",code="OK",le="1"}', values: 0+9x30 }
      - { series: 'sonofold_call_seconds_bucket{method="Segment",code="OK",le="2.5"}', values: 0+10x30 }
      - { series: 'sonofold_call_seconds_bucket{method="Segment",code="OK",le="+Inf"}', values: 0+10x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldSlow"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_degraded_total', values: 0+1x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldDegraded"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_bundle_info{digest="a"}', values: 1x30 }
      - { series: 'sonofold_bundle_info{digest="b"}', values: 1x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldMiswired"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_images_total{outcome="OUTCOME_NOT_ASSESSED"}', values: 0+2x30 }
      - { series: 'sonofold_images_total{outcome="OUTCOME_LESIONS_FOUND"}', values: 0+3x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldNotAssessed"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_fold_agreement_sum', values: 0+7x30 }
      - { series: 'sonofold_fold_agreement_count', values: 0+10x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldFoldsDisagree"}', value: 1 }] }
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_pacs_backlog_age_seconds', values: 0+60x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldBridgeStuck"}', value: 1 }] }
  # A healthy cluster, whose callers send some bad files.
  - interval: 1m
    input_series:
      - *gateway
      - { series: 'up{job="sonofold"}', values: 1x30 }
      - { series: 'sonofold_call_seconds_count{method="Segment",code="OK"}', values: 0+90x30 }
      - { series: 'sonofold_call_seconds_count{method="Segment",code="INVALID_ARGUMENT"}', values: 0+9x30 }
      - { series: 'sonofold_degraded_total', values: 0x30 }
      - { series: 'sonofold_bundle_info{digest="a"}', values: 1x30 }
      - { series: 'sonofold_fold_agreement_sum', values: 0+9x30 }
      - { series: 'sonofold_fold_agreement_count', values: 0+10x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 30m, exp_samples: [] }
  - name: One small scanner drifts
    interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_baseline_score', values: 0.3x30 }
      - { series: 'sonofold_malignancy_score_sum{scanner="busy"}', values: 0+300x30 }
      - { series: 'sonofold_malignancy_score_count{scanner="busy"}', values: 0+1000x30 }
      - { series: 'sonofold_malignancy_score_sum{scanner="new"}', values: 0+1x30 }
      - { series: 'sonofold_malignancy_score_count{scanner="new"}', values: 0+10x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [{ labels: '{alertname="SonofoldScoresDrift"}', value: 1 }] }
  - name: Both are near the baseline
    interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_baseline_score', values: 0.3x30 }
      - { series: 'sonofold_malignancy_score_sum{scanner="busy"}', values: 0+300x30 }
      - { series: 'sonofold_malignancy_score_count{scanner="busy"}', values: 0+1000x30 }
      - { series: 'sonofold_malignancy_score_sum{scanner="new"}', values: 0+4x30 }
      - { series: 'sonofold_malignancy_score_count{scanner="new"}', values: 0+10x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [] }
  - name: There is no calibration
    interval: 1m
    input_series:
      - *gateway
      - { series: 'sonofold_baseline_score', values: 0x30 }
      - { series: 'sonofold_malignancy_score_sum{scanner="busy"}', values: 0+300x30 }
      - { series: 'sonofold_malignancy_score_count{scanner="busy"}', values: 0+1000x30 }
      - { series: 'sonofold_malignancy_score_sum{scanner="new"}', values: 0+1x30 }
      - { series: 'sonofold_malignancy_score_count{scanner="new"}', values: 0+10x30 }
    promql_expr_test:
      - { expr: 'count by (alertname) (ALERTS)', eval_time: 30m, exp_samples: [] }
