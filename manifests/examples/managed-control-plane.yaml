# Runs Coder itself. First store the database's URL:
#   kubectl -n coder create secret generic coder-database --from-literal=uri=postgres://...
# The condition FirstUserReady then says how to sign in.
apiVersion: coder.com/v1alpha1
kind: CoderControlPlane
metadata:
  name: managed
  namespace: coder
spec:
  database:
    connectionSecretRef:
      name: coder-database
      key: uri
  # Made once Coder has its first user. It also gives Coder its access URL.
  expose:
    ingress:
      host: coder.example.com
      tls:
        secretName: coder-example-com
