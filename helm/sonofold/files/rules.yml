# Each alert has an entry of its name in docs/runbook.md.
groups:
  - name: sonofold
    rules:
      # For autoscaling. An idle pod gives 0.
      - record: sonofold_queue_mean_seconds
        expr: rate(sonofold_queue_seconds_sum[2m]) / clamp_min(rate(sonofold_queue_seconds_count[2m]), 1e-9)
      - record: job_code:sonofold_api_calls:rate5m
        expr: sum by (namespace, job, code) (rate(sonofold_call_seconds_count{method=~"Segment|Classify|AnalyzeClip|AnalyzeExam|SegmentStream"}[5m]))

      # A target that has vanished, or never came, has no `up`.
      - alert: SonofoldDown
        expr: absent(sonofold_ready{part="gateway"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: No gateway is ready., runbook: "docs/runbook.md#sonofolddown" }
      - alert: SonofoldPartMissing
        expr: |
          group by (namespace, job, part) (label_replace(sonofold_hedges_total, "part", "$1", "backend", "(.*)"))
            unless on (namespace, job, part) sonofold_ready == 1
        for: 5m
        labels: { severity: critical }
        annotations: { summary: A service or fold has no ready replica., runbook: "docs/runbook.md#sonofoldpartmissing" }
      - alert: SonofoldReplicaDown
        expr: up{job=~".*sonofold.*"} == 0
        for: 5m
        labels: { severity: warning }
        annotations: { summary: A replica cannot be scraped., runbook: "docs/runbook.md#sonofoldreplicadown" }
      - alert: SonofoldFailing
        expr: |
          sum without (code) (job_code:sonofold_api_calls:rate5m{code=~"UNAVAILABLE|INTERNAL|UNKNOWN|DEADLINE_EXCEEDED"})
            / sum without (code) (job_code:sonofold_api_calls:rate5m) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations: { summary: Over 1% of calls fail., runbook: "docs/runbook.md#sonofoldfailing" }
      - alert: SonofoldOverloaded
        expr: |
          sum without (code) (job_code:sonofold_api_calls:rate5m{code="RESOURCE_EXHAUSTED"})
            / sum without (code) (job_code:sonofold_api_calls:rate5m) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations: { summary: Over 1% of calls are refused., runbook: "docs/runbook.md#sonofoldoverloaded" }
      - alert: SonofoldSlow
        expr: histogram_quantile(0.95, sum by (namespace, job, le) (rate(sonofold_call_seconds_bucket{method=~"Segment|Classify", code="OK"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: One call in 20 takes over a second., runbook: "docs/runbook.md#sonofoldslow" }
      - alert: SonofoldDegraded
        expr: sum by (namespace, job) (rate(sonofold_degraded_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations: { summary: Replies lack folds and give no verdict., runbook: "docs/runbook.md#sonofolddegraded" }
      - alert: SonofoldMiswired
        expr: |
          sum by (namespace, job) (rate(sonofold_retries_total{code="FAILED_PRECONDITION"}[5m])) > 0
            or count by (namespace, job) (count by (namespace, job, digest) (sonofold_bundle_info)) > 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: A replica has the wrong fold or bundle., runbook: "docs/runbook.md#sonofoldmiswired" }
      - alert: SonofoldNotAssessed
        expr: |
          sum by (namespace, job, scanner) (increase(sonofold_images_total{outcome="OUTCOME_NOT_ASSESSED"}[6h]))
            / (sum by (namespace, job, scanner) (increase(sonofold_images_total[6h])) > 50) > 0.3
        labels: { severity: warning }
        annotations: { summary: Over 30% of images are not assessed., runbook: "docs/runbook.md#sonofoldnotassessed" }
      - alert: SonofoldFoldsDisagree
        expr: |
          sum by (namespace, job, scanner) (increase(sonofold_fold_agreement_sum[6h]))
            / (sum by (namespace, job, scanner) (increase(sonofold_fold_agreement_count[6h])) > 50) < 0.75
        labels: { severity: warning }
        annotations: { summary: The folds agree on under 75% of a lesion., runbook: "docs/runbook.md#sonofoldfoldsdisagree" }
      - alert: SonofoldScoresDrift
        expr: |
          abs(sum by (namespace, job, scanner) (increase(sonofold_malignancy_score_sum[1d]))
            / (sum by (namespace, job, scanner) (increase(sonofold_malignancy_score_count[1d])) > 100)
            - on (namespace, job) group_left max by (namespace, job) (sonofold_baseline_score > 0)) > 0.15
        labels: { severity: warning }
        annotations: { summary: A scanner's scores have left those of the site's calibration., runbook: "docs/runbook.md#sonofoldscoresdrift" }
      - alert: SonofoldBridgeStuck
        expr: sonofold_pacs_backlog_age_seconds > 900 or sonofold_pacs_failed_images > 0
        for: 5m
        labels: { severity: critical }
        annotations: { summary: Results are not reaching the PACS., runbook: "docs/runbook.md#sonofoldbridgestuck" }
