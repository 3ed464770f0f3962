# `helm test`: a phantom goes through the gateway and every fold.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "sonofold.name" . }}-test
  labels: {{- include "sonofold.selector" (list . "test") | nindent 4 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "sonofold.podSecurity" . | nindent 2 }}
  restartPolicy: Never
  containers:
    - name: test
      image: {{ include "sonofold.image" . | quote }}
      {{- include "sonofold.containerSecurity" . | nindent 6 }}
      command: [sh, -c, 'sonofold phantom "$0/phantom.png" && sonofold classify "$0/phantom.png" --out "$0/out" "$@"']
      args:
        - /mnt/scratch
        - --all-folds
        {{- include "sonofold.callerArgs" . | nindent 8 }}
      resources: {{ toJson .Values.defaults.resources }}
      volumeMounts:
        - { name: caller, mountPath: /mnt/caller, readOnly: true }
        - { name: scratch, mountPath: /mnt/scratch }
  volumes:
    - name: caller
      {{- include "sonofold.callerVolume" (list . "token") | nindent 6 }}
    - { name: scratch, emptyDir: {} }
