{{- $name := include "sonofold.name" . }}
{{- $labels := include "sonofold.labels" . | fromYaml }}
{{- with .Values.monitoring }}
{{- if .serviceMonitor }}
---
# Metrics have a Service of their own, so that exposing the gateway does not expose them.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  labels: {{- include "sonofold.selector" (list $ "metrics") | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ toJson $labels }}
  ports: [{ name: metrics, port: 9464, targetPort: metrics }]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ merge dict $labels .labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "sonofold.selector" (list $ "metrics") | nindent 6 }}
  endpoints: [{ port: metrics, interval: 15s }]
{{- end }}
{{- if .rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ merge dict $labels .labels | toJson }}
spec: {{- $.Files.Get "files/rules.yml" | replace `{part="gateway"}` (printf `{part="gateway", namespace="%s", job="%s-metrics"}` $.Release.Namespace $name) | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {{ merge (dict "grafana_dashboard" "1") $labels | toJson }}
data:
  sonofold.json: {{ $.Files.Get "files/dashboard.json" | toJson }}
{{- end }}
{{- end }}
