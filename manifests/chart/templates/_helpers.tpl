# Written by `npm run generate`. Change its source, not this file.
{{- define "coder-sync.image" }}
  {{- if kindIs "string" .Values.image }}
    {{- .Values.image }}
  {{- else }}
    {{- .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
    {{- with .Values.image.digest }}@{{ . }}{{ end }}
  {{- end }}
{{- end }}

{{- define "coder-sync.imagePullPolicy" }}
  {{- if kindIs "map" .Values.image }}{{ .Values.image.pullPolicy }}{{ end }}
{{- end }}
