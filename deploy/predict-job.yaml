# kubectl apply -f predict-job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: medley-predict
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A part with a bad record exits 1 each time it is tried, and must not stop the others.
  backoffLimitPerIndex: 3
  podFailurePolicy:
    rules:
      - action: Ignore # pre-emption is no failure
        onPodConditions: [{type: DisruptionTarget}]
  template:
    spec:
      restartPolicy: Never
      securityContext: {fsGroup: 65532}
      containers:
        - name: medley
          image: medley # built from the Dockerfile beside this file, and pushed to your registry
          args: [predict, /data/model, /data/archive/, --out, /data/tagged/, --resume, --device, cuda]
          env:
            - {name: WORLD_SIZE, value: "8"} # the same as completions
          resources:
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: medley-data} # ReadWriteMany
