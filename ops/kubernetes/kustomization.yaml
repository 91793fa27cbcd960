# Workers on Kubernetes 1.31 or newer, with KEDA. They have not run on a cluster.
# Set the image and the two addresses, and then: kubectl apply -k ops/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - workers.yaml
  - scaling.yaml

# For an index in a folder, in place of OpenSearch:
# components: [folder-index]

images:
  - name: factstream
    newName: registry.example.com/factstream
    newTag: your-tag

# A change gives the map a new name, which restarts the workers. Passwords go in the Secret
# factstream-secrets, under their variables' names.
configMapGenerator:
  - name: factstream-settings
    literals:
      # KEDA connects from its own namespace, so give the broker's full name.
      - FACTSTREAM_BOOTSTRAP_SERVERS=kafka.kafka.svc.cluster.local:9092
      - FACTSTREAM_INDEX=http://opensearch.opensearch.svc.cluster.local:9200/evidence
      # These are the defaults. KEDA reads them from here.
      - FACTSTREAM_GROUP=factstream
      - FACTSTREAM_POSTS_TOPIC=factstream.posts
      - FACTSTREAM_LLM_OUTPUTS_TOPIC=factstream.llm-outputs
