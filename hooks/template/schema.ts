import { type Static, Type } from "@sinclair/typebox";
import { controlPlaneRef } from "../../src/controller/control-plane-ref.ts";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import { secretRef } from "../../src/controller/update/spec-fields.ts";
import { statusFields } from "../../src/kube/conditions.ts";
import { duration } from "../../src/kube/duration.ts";
import { resourceType } from "../../src/kube/kinds.ts";
import {
  block,
  count,
  flag,
  list,
  objectName,
  oneOf,
  optional,
  text,
  textMap,
} from "../../src/kube/schema.ts";
import { ledgerFields, recordsField } from "../../src/ledger/record.ts";

export const WEEK = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"] as const;
export const NAME = "^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$";
export const MAX_NAME_LENGTH = 32;

const coderName = (description: string) =>
  text(description, {
    maxLength: MAX_NAME_LENGTH,
    pattern: NAME,
    hint: "must be letters and digits, with single hyphens between them",
  });
const days = (description: string) => list(description, oneOf([...WEEK], "A day."), { maxItems: 7 });
const groups = (description: string) =>
  list(description, text("A group's name.", { minLength: 1, maxLength: 255 }), { maxItems: 100 });

const Source = block("The Terraform files. Together they may have 1 MiB.", {
  files: optional(textMap("Files by path, such as `main.tf` or `modules/net/main.tf`.")),
  configMaps: optional(
    list(
      "ConfigMaps whose keys become files, from both `data` and `binaryData`.",
      block("One ConfigMap.", {
        name: { ...objectName("Its name, in this namespace."), minLength: 1 },
        path: optional(text("The folder for its files. Defaults to the top folder.", { maxLength: 255 })),
      }),
      { maxItems: 64 },
    ),
  ),
});

const Variable = block("One variable, with either `value` or `secretKeyRef`.", {
  name: text("Its name in the source.", { minLength: 1, maxLength: 255 }),
  value: optional(text("Its value, as `terraform -var` takes it. Put quotes around numbers and `true`.")),
  secretKeyRef: optional(
    secretRef(
      "A value from a Secret that is opted in for Coder's URL. The source must declare the variable `sensitive`.",
    ),
  ),
});

const Scheduling = block(
  "When Coder starts and stops workspaces. What is left out stays as it is in Coder.",
  {
    defaultTTL: optional(duration("How long a workspace runs by default. `0s` means without end.")),
    activityBump: optional(duration("How far activity puts a workspace's stop off.")),
    allowUserAutostart: optional(flag("Users may schedule starts. Needs a licence.")),
    allowUserAutostop: optional(flag("Users may choose their own time to stop. Needs a licence.")),
    autostartDays: optional(days("The days on which scheduled starts happen. Needs a licence.")),
    autostopRequirement: optional(
      block("Regular stops in each user's quiet hours. Needs a licence.", {
        days: days("The days of those stops."),
        weeks: optional(count("The weeks between them. Defaults to 1.", { minimum: 1, maximum: 16 })),
      }),
    ),
    failureTTL: optional(duration("When Coder stops a failed workspace. `0s` means never. Needs a licence.")),
    timeTilDormant: optional(
      duration("When Coder marks an unused workspace dormant. `0s` means never. Needs a licence."),
    ),
  },
);

export const Spec = block("A template, and the source of its versions.", {
  controlPlaneRef,
  organizationName: optional(coderName("The organization. Defaults to `default`.")),
  name: optional(
    coderName("Its name in Coder. Defaults to this object's name. A change renames the template."),
  ),
  source: Source,
  variables: optional(
    list("Values for the source's variables. Any other variable has its default.", Variable, {
      maxItems: 256,
    }),
  ),
  provisionerTags: optional(
    textMap("The tags that a provisioner needs to import it and build from it.", { maxProperties: 64 }),
  ),
  activeVersion: optional(
    text("The name of a version to keep active. Empty follows the newest import that succeeded.", {
      maxLength: 64,
      pattern: "^([a-zA-Z0-9]+([_.-][a-zA-Z0-9]+)*)?$",
      hint: "must be a version's name, as `coder templates versions list` shows it",
    }),
  ),
  displayName: optional(
    text("The name that people see.", {
      maxLength: 64,
      pattern: String.raw`^(\S(.*\S)?)?$`,
      hint: "must be one line, with no white space at its ends",
    }),
  ),
  description: optional(text("A sentence about it.", { maxLength: 127 })),
  icon: optional(text("An icon's URL, or a path such as `/icon/k8s.png`.", { maxLength: 256 })),
  allowUserCancelWorkspaceJobs: optional(flag("Users may cancel their builds.")),
  requireActiveVersion: optional(flag("Workspaces start only on the active version. Needs a licence.")),
  deprecationMessage: optional(
    text("Any text here blocks new workspaces, and an empty one allows them again. Needs a licence.", {
      maxLength: 1024,
    }),
  ),
  scheduling: optional(Scheduling),
  access: optional(
    block("The whole list of who has access. Without this, the list stays as it is. Needs a licence.", {
      groups: optional(groups("The groups that may use it. `Everyone` is the whole organization.")),
      adminGroups: optional(groups("The groups that may also change it.")),
    }),
  ),
  deletionPolicy: optional(
    oneOf(
      ["Delete", "Retain"],
      "`Delete` deletes the template with this object, and when the spec moves to another organization or Coder. `Retain` never deletes it.",
      { default: "Retain" },
    ),
  ),
});
export type Spec = Static<typeof Spec>;

const versionFields = { name: text("Its name."), id: text("Its ID.") };

const LatestVersion = block("The version for the present source, variables and tags.", {
  name: versionFields.name,
  id: optional(versionFields.id),
  import: oneOf(
    ["Uploading", "Pending", "Running", "Succeeded", "Failed", "Rejected"],
    "How its import stands. `Rejected` means that Coder would not create the version.",
  ),
  failure: optional(text("Why it failed, as far as that is safe to show.")),
});
export type LatestVersion = Static<typeof LatestVersion>;

export const Versions = Type.Object({
  versionsOf: optional(count("The attempt number of the record that the versions here belong to.")),
  upload: optional(
    block("The source's archive in Coder.", {
      digest: text("A digest of the source, and of the Coder that has it."),
      fileID: text("The file's ID."),
    }),
  ),
  latestVersion: optional(LatestVersion),
  desiredVersion: optional(block("The version that is kept active.", versionFields)),
  activeVersion: optional(block("The version that Coder last showed as active.", versionFields)),
  overriddenVersion: optional(
    block("A version that someone made active in Coder, in place of the desired one.", {
      ...versionFields,
      noticedAt: text("When that was noticed."),
    }),
  ),
});
export type Versions = Static<typeof Versions>;

export const Status = Type.Object({
  ...statusFields,
  templateID: optional(text("The template's ID in Coder.")),
  organizationID: optional(text("Its organization's ID.")),
  ...Versions.properties,
  ...ledgerFields,
  records: recordsField,
});

export const resource: ResourceDefinition = {
  ...resourceType("CoderTemplate", "codertemplates"),
  shortName: "ctpl",
  description: "Manages a template in Coder, with a version for each change of its source.",
  spec: Spec,
  status: Status,
  columns: [
    { name: "Active", type: "string", jsonPath: ".status.activeVersion.name" },
    { name: "Latest", type: "string", jsonPath: ".status.latestVersion.name" },
    { name: "Import", type: "string", jsonPath: ".status.latestVersion.import" },
  ],
};
