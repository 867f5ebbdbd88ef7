// The blocks by which a control plane lets other kinds use it.
import { Type } from "@sinclair/typebox";
import { block, count, flag, list, optional, text } from "../../src/kube/schema.ts";

const NAME = "[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*";
const UUID = {
  maxLength: 36,
  pattern: "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$",
  hint: "must be a UUID",
};
const SET = { "x-kubernetes-list-type": "set" };
const UNUSED = "Unused: accepted so that the Go operator's manifests apply.";

const MCPServers = block("Lets CoderMCPServer objects use this control plane.", {
  organizations: list(
    "The organizations where they may act.",
    Type.String({ maxLength: 32, pattern: `^${NAME}$` }),
    { minItems: 1, maxItems: 64, ...SET },
  ),
  allowForceOn: optional(flag("Permits `availability: force_on`.")),
});

const PoolOwner = block(UNUSED, {
  userID: text(UNUSED, UUID),
  templates: list(UNUSED, Type.String({ maxLength: 65, pattern: `^${NAME}[.]${NAME}$` }), {
    minItems: 1,
    maxItems: 16,
    ...SET,
  }),
  maxWorkspaces: optional(count(UNUSED, { default: 10, minimum: 1, maximum: 100 })),
  shareGroupIDs: optional(list(UNUSED, Type.String(UUID), { maxItems: 16 })),
});

export const optInFields = {
  allowImports: optional(
    flag("Lets dependents take over what exists in Coder, by the annotation `coder.com/import-id`."),
  ),
  mcpServers: optional(MCPServers),
  aiGateway: optional(block(UNUSED, { allowKeys: optional(flag(UNUSED)) })),
  templateTests: optional(
    block(UNUSED, { ownerUserID: optional(text(UNUSED)), allowRetain: optional(flag(UNUSED)) }),
  ),
  workspacePools: optional(
    block(UNUSED, {
      owners: optional(
        list(UNUSED, PoolOwner, {
          maxItems: 16,
          "x-kubernetes-list-type": "map",
          "x-kubernetes-list-map-keys": ["userID"],
        }),
      ),
    }),
  ),
};
