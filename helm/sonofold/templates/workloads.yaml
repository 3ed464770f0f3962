{{- range $part := include "sonofold.parts" . | fromYamlArray }}
{{- $name := printf "%s-%s" (include "sonofold.name" $) $part.component }}
{{- $selector := include "sonofold.selector" (list $ $part.component) }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- $selector | nindent 4 }}
spec:
  {{- if not $part.autoscaling.enabled }}
  replicas: {{ $part.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  strategy:
    {{- if eq $part.kind "pacs" }}
    type: Recreate # One bridge at a time can use the spool.
    {{- else }}
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  template:
    metadata:
      labels: {{- $selector | nindent 8 }}
    spec:
      {{- include "sonofold.podSecurity" $ | nindent 6 }}
      terminationGracePeriodSeconds: {{ add $part.drainDelaySeconds 25 }}
      {{- with $part.runtimeClassName }}
      runtimeClassName: {{ . | quote }}
      {{- end }}
      nodeSelector: {{ toJson $part.nodeSelector }}
      tolerations: {{ toJson $part.tolerations }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
        {{- end }}
      containers:
        - {{ include "sonofold.container" (list $ $part) | indent 10 | trim }}
        {{- if and $.Values.onePod $.Values.web.enabled (eq $part.kind "gateway") }}
        {{- $web := mergeOverwrite (deepCopy $.Values.defaults) $.Values.web (dict "kind" "web" "gpu" (dict "enabled" false)) }}
        - {{ include "sonofold.container" (list $ $web) | indent 10 | trim }}
        {{- end }}
      volumes:
        {{- range $volume, $source := include "sonofold.volumes" (list $ $part) | fromYaml }}
        - {{ merge (dict "name" $volume) $source | toJson }}
        {{- end }}
---
# It lets a drain take one pod at a time, even the only one.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $selector | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- with $part.autoscaling }}
{{- if .enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ $name }}
  labels: {{- $selector | nindent 4 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ $name }} }
  minReplicas: {{ $part.replicas }}
  maxReplicas: {{ max .maxReplicas $part.replicas }}
  metrics:
    {{- if or .queueMilliseconds $part.gpu.enabled }}
    - type: Pods
      pods:
        metric: { name: sonofold_queue_mean_seconds }
        target: { type: AverageValue, averageValue: {{ .queueMilliseconds | default 10 }}m }
    {{- else }}
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ include "sonofold.cpuTarget" $part }} }
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- with .Values.pacs }}
{{- if .enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "sonofold.name" $ }}-spool
  labels: {{- include "sonofold.selector" (list $ "pacs") | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep # It may hold images that their senders have deleted.
spec:
  accessModes: [ReadWriteOnce]
  {{- with .storage.className }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources: { requests: { storage: {{ .storage.size }} } }
{{- end }}
{{- end }}
