import { type Control, eachContainerContext, eachContext } from "./control.ts";
import { aNamespace, securedAs, withPod } from "./example-pods.ts";

export const pssPrivileged: Control = {
  id: "pss-privileged",
  level: "baseline",
  summary: "A container is privileged, or is a Windows host process.",
  why: "It has every device and capability of its node, so whoever breaks into it owns the node.",
  remedy: "Remove the setting, and add only the capabilities that the container needs.",
  examples: () => ({
    bad: [
      { title: "a privileged container", objects: securedAs({ privileged: true }) },
      {
        title: "a Windows host process",
        objects: withPod({ hostNetwork: true, securityContext: { windowsOptions: { hostProcess: true } } }),
      },
    ],
    good: [
      { title: "set to false", objects: securedAs({ privileged: false }) },
      {
        title: "the namespace is labelled privileged",
        objects: [...securedAs({ privileged: true }), aNamespace({ enforce: "privileged" })],
      },
    ],
  }),
  inspect(pod, report) {
    eachContainerContext(pod, report, ({ privileged }, note) => {
      if (privileged === true) note("/privileged", "is privileged");
    });
    eachContext(pod, report, ({ windowsOptions }, note) => {
      if (windowsOptions?.hostProcess === true) note("/windowsOptions/hostProcess", "runs as a Windows host process");
    });
  },
};
