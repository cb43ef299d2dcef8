import type { Control } from "./control.ts";
import { pssApparmor } from "./pss-apparmor.ts";
import { pssCapabilitiesAdded } from "./pss-capabilities-added.ts";
import { pssCapabilitiesKept } from "./pss-capabilities-kept.ts";
import { pssHostNamespaces } from "./pss-host-namespaces.ts";
import { pssHostPath } from "./pss-host-path.ts";
import { pssHostPort } from "./pss-host-port.ts";
import { pssPrivilegeEscalation } from "./pss-privilege-escalation.ts";
import { pssPrivileged } from "./pss-privileged.ts";
import { pssProbeHost } from "./pss-probe-host.ts";
import { pssProcMount } from "./pss-proc-mount.ts";
import { pssRunAsRoot } from "./pss-run-as-root.ts";
import { pssSeccompMissing } from "./pss-seccomp-missing.ts";
import { pssSeccompUnconfined } from "./pss-seccomp-unconfined.ts";
import { pssSelinux } from "./pss-selinux.ts";
import { pssSysctls } from "./pss-sysctls.ts";
import { pssVolumeTypes } from "./pss-volume-types.ts";

export const CONTROLS: readonly Control[] = [
  pssPrivileged,
  pssHostNamespaces,
  pssCapabilitiesAdded,
  pssHostPath,
  pssHostPort,
  pssProbeHost,
  pssApparmor,
  pssSelinux,
  pssProcMount,
  pssSeccompUnconfined,
  pssSysctls,
  pssVolumeTypes,
  pssPrivilegeEscalation,
  pssRunAsRoot,
  pssSeccompMissing,
  pssCapabilitiesKept,
];
