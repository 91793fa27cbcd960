# A broker with TLS or SASL also needs a TriggerAuthentication, named in each trigger.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: factstream-worker
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: StatefulSet
    name: factstream-worker
  minReplicaCount: 1 # With none, a post would wait for the models to load.
  maxReplicaCount: 12 # The partitions of each input topic.
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change is a rebalance, after which unfinished messages are checked again.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 60
          policies: [{type: Pods, value: 4, periodSeconds: 180}]
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{type: Pods, value: 1, periodSeconds: 300}]
  # lagThreshold is the lag that calls for one worker. An answer is far more work than a post.
  triggers:
    - name: posts
      type: kafka
      metadata:
        bootstrapServersFromEnv: FACTSTREAM_BOOTSTRAP_SERVERS
        consumerGroupFromEnv: FACTSTREAM_GROUP
        topicFromEnv: FACTSTREAM_POSTS_TOPIC
        offsetResetPolicy: earliest
        lagThreshold: "2000"
    - name: answers
      type: kafka
      metadata:
        bootstrapServersFromEnv: FACTSTREAM_BOOTSTRAP_SERVERS
        consumerGroupFromEnv: FACTSTREAM_GROUP
        topicFromEnv: FACTSTREAM_LLM_OUTPUTS_TOPIC
        offsetResetPolicy: earliest
        lagThreshold: "30"
