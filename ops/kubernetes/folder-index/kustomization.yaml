# Reads the index from your claim factstream-index, which several nodes must be able to mount.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

configMapGenerator:
  - name: factstream-settings
    behavior: merge
    literals:
      - FACTSTREAM_INDEX=/data/index

patches:
  - patch: |-
      apiVersion: apps/v1
      kind: StatefulSet
      metadata:
        name: factstream-worker
      spec:
        template:
          spec:
            containers:
              - name: worker
                volumeMounts:
                  - {name: index, mountPath: /data/index, readOnly: true}
            volumes:
              - name: index
                persistentVolumeClaim: {claimName: factstream-index, readOnly: true}
