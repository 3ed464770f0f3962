# One replica of each fold, on a GPU of its own.
folds:
  gpu: { enabled: true }
  resources:
    requests: { cpu: 1, memory: 2Gi }
    limits: { cpu: 2, memory: 6Gi }
  tolerations: [{ key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }]
