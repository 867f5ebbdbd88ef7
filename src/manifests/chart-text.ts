// The parts of the chart that are text, not objects.
import { SETUP_NAME } from "./setup-job.ts";
import { NAME } from "./values.ts";

export const HELPERS = `{{- define "${NAME}.image" }}
  {{- if kindIs "string" .Values.image }}
    {{- .Values.image }}
  {{- else }}
    {{- .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
    {{- with .Values.image.digest }}@{{ . }}{{ end }}
  {{- end }}
{{- end }}

{{- define "${NAME}.imagePullPolicy" }}
  {{- if kindIs "map" .Values.image }}{{ .Values.image.pullPolicy }}{{ end }}
{{- end }}
`;

/** Refuses values in plainer words than the schema could. `variables` are those that the service always gets. */
export function checks(variables: string[]): string {
  return `{{- if kindIs "map" .Values.image }}
  {{- if not (regexMatch "^([^@:/ ]+(:[0-9]+)?/)?[^@: ]*[^@:/ ]$" .Values.image.repository) }}
    {{- fail (printf "image.repository is %q, but must be a name such as registry.example.com/coder-sync. A tag goes in image.tag." .Values.image.repository) }}
  {{- end }}
{{- end }}
{{- if hasKey (merge dict .Values.podLabels .Values.commonLabels) "app.kubernetes.io/name" }}
  {{- fail "podLabels and commonLabels may not set app.kubernetes.io/name, by which the chart selects its pods." }}
{{- end }}
{{- range .Values.extraEnv }}
  {{- if has .name (list ${variables.map((name) => `"${name}"`).join(" ")}) }}
    {{- fail (printf "extraEnv may not set %s, which the chart sets itself. See values.yaml." .name) }}
  {{- end }}
{{- end }}
`;
}

export const NOTES = `coder-sync is starting. To wait until it works, run:

  kubectl wait --for=create --timeout=5m codercleanup/cluster && kubectl wait --for=condition=Ready codercleanup/cluster

If that times out, the setup Job says what it is waiting for:

  kubectl --namespace {{ .Release.Namespace }} logs --selector app.kubernetes.io/name=${SETUP_NAME}
{{- if .Release.IsInstall }}

Next, connect a Coder. Set CODER_URL to its address and CODER_TOKEN to an API token for it, and run:

  echo "$CODER_TOKEN" |
    docker run --rm -i --log-driver=none {{ include "${NAME}.image" . }} connect "$CODER_URL" --namespace coder --create-namespace |
    kubectl apply --server-side -f -
{{- end }}

Back up the Secret {{ .Values.secretName }} in the namespace {{ .Release.Namespace }}, which holds the mark key.
`;
