# Written by `npm run generate`. Change its source, not this file.
{{- if .Values.protectTenantStatus }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: coder-sync-tenant-status
  labels:
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups:
          - coder.com
        apiVersions:
          - "*"
        operations:
          - UPDATE
        resources:
          - coderprovisioners/status
          - codertemplates/status
          - coderworkspaceproxies/status
          - coderaiproviders/status
          - codermcpservers/status
          - coderaigatewaykeys/status
          - coderchatmodels/status
  matchConditions:
    - name: is-tenant
      expression: has(oldObject.spec.controlPlaneRef) && has(oldObject.spec.controlPlaneRef.namespace) && oldObject.spec.controlPlaneRef.namespace != request.namespace
  validations:
    - expression: authorizer.group('coder.com').resource('codercleanups').subresource('status').check('update').allowed()
      reason: Forbidden
      message: only Metacontroller may write the status of an object whose control plane is in another namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: coder-sync-tenant-status
  labels:
    {{- with merge dict .Values.commonLabels }}{{ toYaml . | nindent 4 }}{{ end }}
  annotations:
    {{- with merge dict .Values.commonAnnotations }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  policyName: coder-sync-tenant-status
  validationActions:
    - Deny
{{- end }}
