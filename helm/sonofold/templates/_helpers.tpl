{{- define "sonofold.name" -}}
{{- ternary .Release.Name (printf "%s-sonofold" .Release.Name) (contains "sonofold" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{- define "sonofold.tlsSecret" -}}
{{- .Values.tls.existingSecret | default (printf "%s-tls" (include "sonofold.name" .)) -}}
{{- end -}}

{{- define "sonofold.tokenSecret" -}}
{{- .Values.auth.existingSecret | default (printf "%s-tokens" (include "sonofold.name" .)) -}}
{{- end -}}

{{- define "sonofold.image" -}}
{{- with .Values.image -}}
{{- list .registry .repository | compact | join "/" }}:{{ .tag | default $.Chart.AppVersion -}}
{{- end -}}
{{- end -}}

{{- define "sonofold.labels" -}}
app.kubernetes.io/name: sonofold
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "sonofold.selector" -}}
{{ include "sonofold.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Every Deployment, as a YAML list: its settings, with `component` and `kind` added. */}}
{{- define "sonofold.parts" -}}
{{- $kinds := list "gateway" -}}
{{- if not .Values.onePod -}}
{{- $kinds = concat $kinds (list "preprocess" "aggregator" "classifier" "folds") -}}
{{- if .Values.web.enabled }}{{ $kinds = append $kinds "web" }}{{ end -}}
{{- end -}}
{{- if .Values.pacs.enabled }}{{ $kinds = append $kinds "pacs" }}{{ end -}}
{{- $parts := list -}}
{{- range $kind := $kinds -}}
{{- $part := mergeOverwrite (deepCopy $.Values.defaults) (deepCopy (get $.Values $kind | default dict)) (dict "kind" $kind "component" $kind) -}}
{{- $_ := set $part.gpu "enabled" (and $part.gpu.enabled (has $kind (list "folds" "classifier"))) -}}
{{- if eq $kind "pacs" -}}
{{- $_ := set $part "replicas" 1 }}{{ $_ := set $part.autoscaling "enabled" false -}}
{{- end -}}
{{- if eq $kind "folds" -}}
{{- range $fold := until (int $part.count) -}}
{{- $own := dict "kind" "fold" "component" (printf "fold-%d" $fold) "fold" $fold -}}
{{- $one := mergeOverwrite (deepCopy $part) $own -}}
{{- $_ := set $one "replicas" (dig (toString $fold) $part.replicas $part.replicasByFold) -}}
{{- $parts = append $parts $one -}}
{{- end -}}
{{- else -}}
{{- $parts = append $parts $part -}}
{{- end -}}
{{- end -}}
{{- toYaml $parts -}}
{{- end -}}

{{- define "sonofold.podSecurity" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: { type: RuntimeDefault }
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
{{- range . }}
  - name: {{ . | quote }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "sonofold.containerSecurity" -}}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: { drop: [ALL] }
{{- end -}}

{{/* What a caller of the gateway mounts: the authority, and one token. Takes (list $ KEY). */}}
{{- define "sonofold.callerVolume" -}}
projected:
  sources:
    - secret:
        name: {{ include "sonofold.tlsSecret" (first .) }}
        items: [{ key: ca.crt, path: ca.crt }]
    - secret:
        name: {{ include "sonofold.tokenSecret" (first .) }}
        items: [{ key: {{ last . }}, path: token }]
{{- end -}}

{{- define "sonofold.callerArgs" -}}
- --server={{ include "sonofold.name" . }}-gateway:50051
- --server-ca=/mnt/caller/ca.crt
- --token-file=/mnt/caller/token
{{- end -}}

{{/* Takes a quantity of CPU. */}}
{{- define "sonofold.millicores" -}}
{{- hasSuffix "m" (toString .) | ternary (trimSuffix "m" (toString .)) (mulf . 1000) -}}
{{- end -}}

{{/* A pod cannot pass its limit, so a target at or near that would never scale. Takes a part. */}}
{{- define "sonofold.cpuTarget" -}}
{{- $limit := include "sonofold.millicores" (dig "limits" "cpu" 0 .resources) | float64 -}}
{{- $request := include "sonofold.millicores" (dig "requests" "cpu" 0 .resources) | float64 | default $limit -}}
{{- if $limit -}}
{{- min .autoscaling.cpuPercent (divf (mulf $limit 60) $request | floor) -}}
{{- else -}}
{{- .autoscaling.cpuPercent -}}
{{- end -}}
{{- end -}}
