// Says why an import failed. Its error and its log can quote any value, so nothing is taken from them but phrases
// that are listed here, and the name of a file that the source has.
import type { Version } from "./api.ts";
import type { Files } from "./source.ts";

const STAGES: [RegExp, string][] = [
  [/pending for/, "No provisioner took it in time"],
  [/detected as hung/, "Its provisioner stopped answering"],
  [/payload was too big/, "The source and its variables are too large for a job"],
  [
    /required template variables/,
    "A variable without a default is empty. Coder takes `default = null` for no default",
  ],
  [/run parse/, "Coder could not parse the source"],
  [/initialize terraform|terraform init/, "`terraform init` failed"],
  [/terraform plan/, "`terraform plan` failed"],
];

const TERRAFORM_ERRORS = [
  "Argument or block definition required",
  "Call to unknown function",
  "Cycle",
  "Error in function call",
  "Failed to download module",
  "Failed to install provider",
  "Failed to query available provider packages",
  "Function calls not allowed",
  "Inconsistent dependency lock file",
  "Incorrect attribute value type",
  "Invalid data source",
  "Invalid expression",
  "Invalid for_each argument",
  "Invalid function argument",
  "Invalid index",
  "Invalid provider configuration",
  "Invalid reference",
  "Invalid resource type",
  "Invalid value for input variable",
  "Invalid value for variable",
  "Missing required argument",
  "Reference to undeclared input variable",
  "Reference to undeclared local value",
  "Reference to undeclared module",
  "Reference to undeclared resource",
  "Resource precondition failed",
  "Unreadable module directory",
  "Unsupported argument",
  "Unsupported attribute",
  "Unsupported block type",
  "Unsupported Terraform Core version",
  "Variables not allowed",
];

export function causeOf(
  { status, error = "" }: Version["job"],
  log: readonly string[],
  files: Files,
): string {
  if (status !== "failed") return "Someone cancelled it";
  const stage = STAGES.find(([pattern]) => pattern.test(error))?.[1] ?? "The provisioner reported an error";
  // Terraform's errors are in the log. Coder's own parser puts its errors into the job.
  const [, firstError = ""] = [...log, error].join("\n").split(/^Error: |\sERROR: /m, 2);
  const summary = TERRAFORM_ERRORS.find((known) => firstError.startsWith(known));
  const [, path = "", line] = /(?:\bon |\()([^\s(]{1,255})(?: line |:)(\d{1,6})\b/.exec(firstError) ?? [];
  const place = files.has(path) ? ` in ${path}, line ${line}` : "";
  return `${stage}${summary ? ` with "${summary}"` : ""}${place}`;
}
