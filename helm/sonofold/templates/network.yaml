{{- $parts := include "sonofold.parts" . | fromYamlArray }}
{{- if and .Values.onePod .Values.web.enabled }}
{{- $parts = append $parts (mergeOverwrite (deepCopy .Values.defaults) .Values.web (dict "kind" "web" "component" "web" "pod" "gateway")) }}
{{- end }}
{{- range $part := $parts }}
{{- $name := printf "%s-%s" (include "sonofold.name" $) $part.component }}
{{- $labels := include "sonofold.selector" (list $ $part.component) }}
{{- $pods := include "sonofold.selector" (list $ ($part.pod | default $part.component)) }}
{{- $port := include "sonofold.port" $part.kind | fromYaml }}
{{- $public := has $part.kind (list "gateway" "web" "pacs") }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
  {{- if $public }}
  annotations: {{ toJson $part.service.annotations }}
  {{- end }}
spec:
  {{- if $public }}
  type: {{ $part.service.type }}
  {{- else }}
  clusterIP: None # The gateway finds each replica in DNS.
  {{- end }}
  selector: {{- $pods | nindent 4 }}
  ports: [{{ toJson $port }}]
{{- if $.Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- $pods | nindent 6 }}
  # The inner services call nobody, unless they export spans.
  policyTypes: [Ingress{{ if not (or $public $.Values.monitoring.otlpEndpoint) }}, Egress{{ end }}]
  ingress:
    - ports: [{ port: 9464 }]
      from: {{ toJson $.Values.networkPolicy.monitoring }}
    - ports: [{ port: {{ $port.port }} }]
      {{- if not $public }}
      from:
        - podSelector:
            matchLabels: {{- include "sonofold.selector" (list $ "gateway") | nindent 14 }}
      {{- else if $.Values.networkPolicy.clients }}
      from:
        - podSelector:
            matchLabels: {{- include "sonofold.labels" $ | nindent 14 }}
        {{- toYaml $.Values.networkPolicy.clients | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
{{- with .Values.web.ingress }}
{{- if and .host $.Values.web.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "sonofold.name" $ }}-web
  labels: {{- include "sonofold.selector" (list $ "web") | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  tls: [{ hosts: [{{ .host | quote }}], secretName: {{ required "set web.ingress.tlsSecret" .tlsSecret | quote }} }]
  rules:
    - host: {{ .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: { service: { name: {{ include "sonofold.name" $ }}-web, port: { name: https } } }
{{- end }}
{{- end }}
