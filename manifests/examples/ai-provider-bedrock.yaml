# Amazon Bedrock with an access key. Without accessKey, Coder uses its own AWS identity.
apiVersion: v1
kind: Secret
metadata:
  name: bedrock-key
  namespace: coder
  labels:
    coder.com/credential: "true"
  annotations:
    coder.com/credential-destinations: https://bedrock-runtime.us-east-1.amazonaws.com
stringData:
  id: replace-with-the-access-key-id
  secret: replace-with-the-secret-access-key
---
apiVersion: coder.com/v1alpha1
kind: CoderAIProvider
metadata:
  name: bedrock
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  type: bedrock
  baseURL: https://bedrock-runtime.us-east-1.amazonaws.com
  bedrock:
    region: us-east-1
    model: replace-with-a-model-id
    smallFastModel: replace-with-a-smaller-model-id
    accessKey:
      idSecretRef: { name: bedrock-key, key: id }
      secretRef: { name: bedrock-key, key: secret }
