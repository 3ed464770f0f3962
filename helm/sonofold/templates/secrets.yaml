{{/* What an earlier install made is kept, so an upgrade locks nobody out. */}}
{{- $name := include "sonofold.name" . }}
{{- $names := concat (list "localhost") .Values.tls.extraNames }}
{{- range list "gateway" "web" }}
{{- $host := printf "%s-%s.%s" $name . $.Release.Namespace }}
{{- $names = concat $names (list $host (printf "%s.svc" $host) (printf "%s.svc.%s" $host $.Values.tls.clusterDomain)) }}
{{- end }}
{{- range list "gateway" "web" "preprocess" "aggregator" "classifier" }}
{{- $names = append $names (printf "%s-%s" $name .) }}
{{- end }}
{{- range until (int .Values.folds.count) }}
{{- $names = append $names (printf "%s-fold-%d" $name .) }}
{{- end }}

{{- if .Values.tls.existingSecret }}
{{- else if .Values.tls.certManagerIssuer }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  labels: {{- include "sonofold.labels" . | nindent 4 }}
spec:
  secretName: {{ $name }}-tls
  commonName: {{ $name }}
  dnsNames: {{ toJson $names }}
  usages: [digital signature, key encipherment, server auth, client auth]
  issuerRef: {{ toJson .Values.tls.certManagerIssuer }}
{{- else }}
{{- $authority := (lookup "v1" "Secret" .Release.Namespace (printf "%s-ca" $name)).data }}
{{- $leaf := (lookup "v1" "Secret" .Release.Namespace (printf "%s-tls" $name)).data | default dict }}
{{- if not $authority }}
{{- $new := genCA (printf "%s-ca" $name) 7300 }}
{{- $authority = dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key) }}
{{- end }}
{{- $covers := dict "ca.crt" (get $authority "tls.crt") "names" (join "," $names | b64enc) }}
{{- if ne (pick $leaf "ca.crt" "names" | toJson) (toJson $covers) }}
{{- $new := genSignedCert $name nil $names 3650 (buildCustomCert (get $authority "tls.crt") (get $authority "tls.key")) }}
{{- $leaf = merge (dict "tls.crt" (b64enc $new.Cert) "tls.key" (b64enc $new.Key)) $covers }}
{{- end }}
{{- range $suffix, $data := dict "ca" $authority "tls" $leaf }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}-{{ $suffix }}
  labels: {{- include "sonofold.labels" $ | nindent 4 }}
data: {{ toJson $data }}
{{- end }}
{{- end }}

{{- if not .Values.auth.existingSecret }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (printf "%s-tokens" $name)).data }}
{{- if not $data }}
{{- $admin := randAlphaNum 40 }}
{{- $bridge := randAlphaNum 40 }}
{{- $data = dict "token" (b64enc $admin) "bridge-token" (b64enc $bridge) "tokens" (printf "admin %s\npacs-bridge %s\n" $admin $bridge | b64enc) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-tokens
  labels: {{- include "sonofold.labels" . | nindent 4 }}
data: {{ toJson $data }}
{{- end }}
