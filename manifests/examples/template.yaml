# A template whose source is in the object itself. Needs control-plane.yaml.
# template-from-files/ shows how to keep the source in files of its own.
apiVersion: coder.com/v1alpha1
kind: CoderTemplate
metadata:
  name: hello
  namespace: coder
spec:
  controlPlaneRef:
    name: main
  displayName: Hello
  source:
    files:
      main.tf: |
        variable "size" {
          default = "small"
        }

        resource "terraform_data" "machine" {
          input = var.size
        }
  variables:
    - name: size
      value: big
