# The cluster on one machine: docker compose up --build
# Only this machine can reach it, and it asks for no credentials. docs/operations.md has the addresses.
name: sonofold

x-service: &service
  image: sonofold:0.4.1
  pull_policy: never
  environment:
    SONOFOLD_LISTEN: 0.0.0.0:50051
    SONOFOLD_HTTP: 0.0.0.0:9464
    SONOFOLD_INSECURE: "true"
    SONOFOLD_DRAIN_DELAY_SECONDS: "3"
  networks: [inner]
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, bash, -c, 'exec 3<>/dev/tcp/127.0.0.1/9464 && printf "GET /readyz HTTP/1.0\r\n\r\n" >&3 && grep -qx ready <&3']
    interval: 5s
    start_period: 60s

services:
  gateway:
    <<: *service
    build: { context: ., dockerfile: deploy/Dockerfile }
    command:
      - sonofold-gateway
      - --preprocess=preprocess:50051
      - --aggregator=aggregator:50051
      - --classifier=classifier:50051
      - --folds=0=fold-0:50051
      - --folds=1=fold-1:50051
      - --folds=2=fold-2:50051
      - --folds=3=fold-3:50051
      - --folds=4=fold-4:50051
      - --folds=5=fold-5:50051
      - --folds=6=fold-6:50051
      - --folds=7=fold-7:50051
      - --folds=8=fold-8:50051
      - --folds=9=fold-9:50051
    networks: [inner, default]
    ports: ["127.0.0.1:50051:50051"]
  web:
    <<: *service
    command: [sonofold-web, --listen=0.0.0.0:8080, --server=gateway:50051]
    networks: [inner, default]
    ports: ["127.0.0.1:8080:8080"]
  preprocess: { <<: *service, command: [sonofold-preprocess] }
  aggregator: { <<: *service, command: [sonofold-aggregator] }
  classifier: { <<: *service, command: [sonofold-classifier] }
  fold-0: { <<: *service, command: [sonofold-fold, --fold=0] }
  fold-1: { <<: *service, command: [sonofold-fold, --fold=1] }
  fold-2: { <<: *service, command: [sonofold-fold, --fold=2] }
  fold-3: { <<: *service, command: [sonofold-fold, --fold=3] }
  fold-4: { <<: *service, command: [sonofold-fold, --fold=4] }
  fold-5: { <<: *service, command: [sonofold-fold, --fold=5] }
  fold-6: { <<: *service, command: [sonofold-fold, --fold=6] }
  fold-7: { <<: *service, command: [sonofold-fold, --fold=7] }
  fold-8: { <<: *service, command: [sonofold-fold, --fold=8] }
  fold-9: { <<: *service, command: [sonofold-fold, --fold=9] }

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/rules.yml:/etc/prometheus/rules.yml:ro
    networks: [inner, default]
    ports: ["127.0.0.1:9090:9090"]
  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/sonofold.json
    volumes:
      - ./deploy/grafana/datasources.yml:/etc/grafana/provisioning/datasources/sonofold.yml:ro
      - ./deploy/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/sonofold.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/sonofold.json:ro
    ports: ["127.0.0.1:3000:3000"]

networks:
  inner: { internal: true }
