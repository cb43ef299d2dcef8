import { itemsOf } from "../../kubernetes/object.ts";
import { STACK, STACK_SET } from "../../kubernetes/types.ts";
import { through } from "../../snapshot/derived.ts";
import type { Subject } from "../../snapshot/entry.ts";
import type { Graph } from "../../snapshot/graph.ts";
import { contained, emptyPass, type Generator, type Pass, type PassSetting, setPart } from "../generator.ts";
import { hasOtherController, type Stack, type StackSet, standInFor } from "./model.ts";
import { belongsTo, CHILD_TYPES, childrenOf, namedOwner } from "./ownership.ts";
import { addChildren } from "./stack-children.ts";
import { forgetTraffic, observeStack, statusOf } from "./stack-state.ts";
import { passOverStackSet } from "./stackset-pass.ts";

function passOverLoneStack(pass: Pass, subject: Subject<Stack>, graph: Graph, setting: PassSetting): void {
  const stack = subject.object;
  const owners = graph.follow(namedOwner, subject) as readonly Subject[];
  if (owners.some(({ type, object }) => type === STACK_SET && belongsTo(stack, object))) return;
  // In a cluster, an owner that is not in view is either about to arrive or taking the Stack with it.
  if (setting.live && itemsOf(stack.metadata.ownerReferences).length > 0) return;
  const stackSet = standInFor(stack);
  const state = observeStack(stack, childrenOf(subject, graph), stackSet, setting);
  forgetTraffic(state);
  addChildren(pass, state, stackSet, setting, []);
  pass.intents.push(setPart(stack, "/status", statusOf(state), []));
}

const owned = namedOwner.inverse;

export const stackSetGenerator: Generator = {
  grant: "stacksets",
  subjects: [STACK_SET, STACK],
  follows: [through(owned, owned, owned)],
  needs: [STACK_SET, STACK, ...CHILD_TYPES],
  pass(owner, graph, given) {
    const pass = emptyPass();
    const { object } = owner;
    if (given.live && object.metadata.deletionTimestamp) return pass;
    // Times are stored in whole seconds, and a pass must agree with what it will read back.
    const setting = { ...given, now: Math.floor(given.now / 1000) * 1000 };
    if (owner.type === STACK) passOverLoneStack(pass, owner as Subject<Stack>, graph, setting);
    else if (!hasOtherController(object)) {
      contained(pass, object, () => passOverStackSet(pass, owner as Subject<StackSet>, graph, setting));
    }
    pass.intents.sort((a, b) => Number(a.op === "delete") - Number(b.op === "delete"));
    return pass;
  },
};
