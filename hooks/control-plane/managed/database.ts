// Which database a new pod would use.
import { posix } from "node:path";
import type { SyncRequest } from "../../../src/kube/protocol.ts";
import type { Volume } from "../../../src/kube/pod-schema.ts";
import type { Spec } from "../schema.ts";
import { checkDatabase, valueIn, variable } from "./environment.ts";
import { missingInputs } from "./inputs.ts";
import { DATABASE_VARIABLE } from "./schema.ts";

/** The address of a database that starts empty with each pod. */
export const BUILT_IN = "built-in";
export const CONFIG_DIRECTORY = "/home/coder/.config/coderv2";
const URL_FLAG = "--postgres-url";

/** A claim that holds the built-in database makes it one that lasts. */
function builtInAddress(request: SyncRequest, spec: Spec): string {
  const data = posix.join(
    variable(request, spec, "CODER_CONFIG_DIR")?.value || CONFIG_DIRECTORY,
    "postgres/",
  );
  const mount = spec.volumeMounts
    ?.filter(({ mountPath }) => data.startsWith(posix.join(mountPath, "/")))
    .sort((a, b) => b.mountPath.length - a.mountPath.length)[0];
  const volume: Volume | undefined = spec.volumes?.find(({ name }) => name === mount?.name);
  const claim = (volume?.persistentVolumeClaim as { claimName?: string } | undefined)?.claimName;
  const subPath = (mount as { subPath?: string } | undefined)?.subPath;
  return claim ? JSON.stringify([claim, subPath, mount?.mountPath, data]) : BUILT_IN;
}

function flagValue({ extraArgs = [] }: Spec): { value: string | undefined } | undefined {
  const index = extraArgs.findLastIndex((each) => each === URL_FLAG || each.startsWith(`${URL_FLAG}=`));
  const flag = extraArgs[index];
  if (flag === undefined) return undefined;
  return { value: flag === URL_FLAG ? extraArgs[index + 1] : flag.slice(URL_FLAG.length + 1) };
}

/** Of a URL, or of `key=value` settings. Any other part may choose the database, as `?host=` and the user do. */
function withoutPassword(connection: string): string {
  return /^\w+:\/\//.test(connection)
    ? connection.replace(/^(\w+:\/\/[^:/?]*):[^/?]*@/, "$1@").replaceAll(/([?&]password=)[^&]*/g, "$1")
    : connection.replaceAll(/(^|\s)password\s*=\s*('(\\.|[^'\\])*'|(\\.|\S)*)/g, "");
}

function connectionOf(request: SyncRequest, spec: Spec): string | undefined {
  const flag = flagValue(spec);
  const ref = spec.database?.connectionSecretRef;
  if (ref && !flag)
    return checkDatabase(request, spec)?.reason === "InvalidURL" ? undefined : valueIn(request, ref.key, ref);
  const given = flag ?? variable(request, spec, DATABASE_VARIABLE);
  if (!given) return missingInputs(request, { envFrom: spec.envFrom }).length > 0 ? undefined : "";
  let readable = true;
  const expanded = given.value?.replaceAll(/\$\((\w+)\)/g, (reference, name: string) => {
    const other = variable(request, spec, name);
    if (other && other.value === undefined) readable = false;
    return other?.value ?? reference;
  });
  return readable ? expanded : undefined;
}

/** Whatever the password. Undefined if that cannot be told. */
export function databaseAddress(request: SyncRequest, spec: Spec): string | undefined {
  const connection = connectionOf(request, spec);
  return connection === "" ? builtInAddress(request, spec) : connection && withoutPassword(connection);
}
