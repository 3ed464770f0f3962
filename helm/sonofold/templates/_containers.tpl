{{/* These take (list $ PART). */}}

{{- define "sonofold.volumes" -}}
{{- $ := first . }}{{ $part := last . -}}
{{- $name := include "sonofold.name" $ -}}
{{- if eq $part.kind "pacs" }}
caller: {{- include "sonofold.callerVolume" (list $ "bridge-token") | nindent 2 }}
spool: { persistentVolumeClaim: { claimName: {{ $name }}-spool } }
{{- with $part.tlsSecret }}
dicom: { secret: { secretName: {{ . }} } }
{{- end }}
{{- else }}
tls: { secret: { secretName: {{ include "sonofold.tlsSecret" $ }} } }
{{- end }}
{{- if and $.Values.bundle.volume (not (has $part.kind (list "web" "pacs"))) }}
bundle: {{ toJson $.Values.bundle.volume }}
{{- end }}
{{- if has $part.kind (list "gateway" "web") }}
{{- with $.Values.auth.oidc.caSecret }}
provider: { secret: { secretName: {{ . }} } }
{{- end }}
{{- with and (or $.Values.onePod (eq $part.kind "web")) $.Values.auth.oidc.clientSecret }}
client: { secret: { secretName: {{ . }} } }
{{- end }}
{{- end }}
{{- if eq $part.kind "gateway" }}
tokens: { secret: { secretName: {{ include "sonofold.tokenSecret" $ }} } }
{{- with $.Values.auth.clientCaSecret }}
clients: { secret: { secretName: {{ . }} } }
{{- end }}
{{- with $.Values.calibration.volume }}
calibration: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "sonofold.args" -}}
{{- $ := first . }}{{ $part := last . -}}
{{- $name := include "sonofold.name" $ -}}
{{- if eq $part.kind "pacs" }}
{{ include "sonofold.callerArgs" $ }}
- --spool=/mnt/spool/spool
- {{ printf "--pacs=%s" (required "set pacs.destination" $part.destination) | quote }}
{{- if not (or $part.senders $part.breastSenders) }}{{ fail "set pacs.senders or pacs.breastSenders" }}{{ end }}
{{- range $part.senders }}
- {{ printf "--senders=%s" . | quote }}
{{- end }}
{{- range $part.breastSenders }}
- {{ printf "--breast-senders=%s" . | quote }}
{{- end }}
{{- if $part.tlsSecret }}
- --tls-certificate=/mnt/dicom/tls.crt
- --tls-key=/mnt/dicom/tls.key
- --tls-ca=/mnt/dicom/ca.crt
{{- else if not $part.insecure }}{{ fail "set pacs.tlsSecret, or pacs.insecure for plain DICOM" }}
{{- end }}
{{- if $part.insecure }}
- --insecure
{{- end }}
{{- else }}
- --tls-certificate=/mnt/tls/tls.crt
- --tls-key=/mnt/tls/tls.key
- --drain-delay-seconds={{ $part.drainDelaySeconds }}
{{- end }}

{{- if eq $part.kind "web" }}
- --server={{ $.Values.onePod | ternary "localhost" (printf "%s-gateway" $name) }}:50051
- --server-ca=/mnt/tls/ca.crt
{{- else if ne $part.kind "pacs" }}
{{- if $.Values.bundle.volume }}
- {{ printf "--bundle=/mnt/bundle/%s" $.Values.bundle.path | quote }}
{{- end }}
{{- with $.Values.monitoring.otlpEndpoint }}
- {{ printf "--otlp-endpoint=%s" . | quote }}
{{- end }}
{{- if ne $part.kind "gateway" }}
- --tls-ca=/mnt/tls/ca.crt
{{- end }}
{{- end }}

{{- with $.Values.auth.oidc }}
{{- if and .issuer (has $part.kind (list "gateway" "web")) }}
- {{ printf "--oidc-issuer=%s" .issuer | quote }}
- {{ printf "--oidc-audience=%s" (join "," .audiences | required "set auth.oidc.audiences") | quote }}
- {{ printf "--oidc-name-claim=%s" .nameClaim | quote }}
{{- if .caSecret }}
- --oidc-ca=/mnt/provider/ca.crt
{{- end }}
{{- if and .clientSecret (eq $part.kind "web") }}
- --oidc-secret-file=/mnt/client/secret
{{- end }}
{{- end }}
{{- end }}

{{- if eq $part.kind "fold" }}
- --fold={{ $part.fold }}
{{- end }}
{{- if $part.gpu.enabled }}
- --device=cuda
{{- end }}

{{- if eq $part.kind "gateway" }}
- --tokens=/mnt/tokens/tokens
{{- if $.Values.auth.clientCaSecret }}
- --tls-ca=/mnt/clients/ca.crt
{{- end }}
{{- if $.Values.calibration.volume }}
- {{ printf "--calibration=/mnt/calibration/%s" $.Values.calibration.path | quote }}
{{- end }}
{{- if not $.Values.onePod }}
- --server-ca=/mnt/tls/ca.crt
- --client-certificate=/mnt/tls/tls.crt
- --client-key=/mnt/tls/tls.key
{{- range list "preprocess" "aggregator" "classifier" }}
- --{{ . }}={{ $name }}-{{ . }}:50051
{{- end }}
{{- range until (int $.Values.folds.count) }}
- --folds={{ . }}={{ $name }}-fold-{{ . }}:50051
{{- end }}
{{- end }}
{{- end }}
{{- range $part.extraArgs }}
- {{ . | quote }}
{{- end }}
{{- end -}}

{{/* The name and number of the port on which a kind of part takes images. Takes the kind. */}}
{{- define "sonofold.port" -}}
{{- get (dict "web" "{name: https, port: 8443}" "pacs" "{name: dicom, port: 11112}") . | default "{name: grpc, port: 50051}" -}}
{{- end -}}

{{- define "sonofold.container" -}}
{{- $ := first . }}{{ $part := last . -}}
{{- $port := include "sonofold.port" $part.kind | fromYaml -}}
{{- $sidecar := and $.Values.onePod (eq $part.kind "web") -}}
{{- $monitor := $sidecar | ternary 9465 9464 -}}
{{- $host := $.Values.ipv6 | ternary "[::]" "0.0.0.0" -}}
{{- $resources := deepCopy $part.resources -}}
{{- if $part.gpu.enabled }}{{ $_ := mergeOverwrite $resources (dict "limits" (dict $part.gpu.resource 1)) }}{{ end -}}
name: {{ $part.kind }}
image: {{ printf "%s%s" (include "sonofold.image" $) ($part.gpu.enabled | ternary $part.gpu.imageSuffix "") | quote }}
{{ include "sonofold.containerSecurity" $ }}
command: [{{ and $.Values.onePod (eq $part.kind "gateway") | ternary "sonofold, serve" (printf "sonofold-%s" $part.kind) }}]
args:
  - --listen={{ $host }}:{{ $port.port }}
  - --http={{ $host }}:{{ $monitor }}
  {{- include "sonofold.args" . | trim | nindent 2 }}
env: {{ toJson $part.extraEnv }}
ports:
  - { name: {{ $port.name }}, containerPort: {{ $port.port }} }
  - { name: {{ $sidecar | ternary "web-metrics" "metrics" }}, containerPort: {{ $monitor }} }
startupProbe: { httpGet: { path: /healthz, port: {{ $monitor }} }, periodSeconds: 2, failureThreshold: 90 }
livenessProbe: { httpGet: { path: /healthz, port: {{ $monitor }} }, timeoutSeconds: 5 }
readinessProbe: { httpGet: { path: /readyz, port: {{ $monitor }} }, periodSeconds: 3, timeoutSeconds: 3 }
resources: {{ toJson $resources }}
volumeMounts:
{{- range $volume, $_ := include "sonofold.volumes" . | fromYaml }}
  - { name: {{ $volume }}, mountPath: /mnt/{{ $volume }}, readOnly: {{ ne $volume "spool" }} }
{{- end }}
{{- end -}}
