# All in one pod.
onePod: true
gateway:
  resources:
    requests: { cpu: 1, memory: 512Mi }
    limits: { cpu: 4, memory: 3Gi }
