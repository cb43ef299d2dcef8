import type { Requirement, Selector } from "../kubernetes/selectors.ts";
import { WORKLOADS } from "../kubernetes/workloads.ts";
import type { Entry, Fact } from "./entry.ts";
import { type Graph, type Link, LONG_LIST, merge, perList } from "./graph.ts";
import { link } from "./links.ts";
import { filedLabel, filedValue, isAnchor, labelTerm, podLabelIndex, selectsPodsOf } from "./pod-labels.ts";
import { type Index, NOTHING, TERM_SEPARATOR } from "./snapshot.ts";

const ALL = Number.POSITIVE_INFINITY;

function workloadsWith({ key, values }: Requirement, namespace: string, graph: Graph, limit: number) {
  const lists: (readonly Entry[])[] = [];
  for (const value of values) {
    const found = graph.snapshot.lookup(podLabelIndex, labelTerm(key, filedValue(key, value), namespace), limit);
    if (!found) return undefined;
    lists.push(found);
  }
  return merge(lists);
}

/** The workloads that have the selector's rarest label, found by probing each with a growing limit. */
function candidatesFor(selector: Selector, namespace: string, graph: Graph): readonly Entry[] {
  const anchors = selector.filter(isAnchor);
  if (anchors.length === 0) {
    return graph.share(`workloads in ${namespace}`, () =>
      merge(WORKLOADS.map((type) => graph.snapshot.list(type, namespace))),
    );
  }
  for (let limit = 4; ; limit *= 8) {
    // Helm's selective labels, `instance` and `name`, sort after its shared one, `component`.
    for (let i = anchors.length - 1; i >= 0; i--) {
      const found = workloadsWith(anchors[i] as Requirement, namespace, graph, limit);
      if (found) return found;
    }
  }
}

export function workloadsMatching(selector: Selector, namespace: string, graph: Graph): readonly Entry[] {
  const candidates = candidatesFor(selector, namespace, graph);
  const matching = () => candidates.filter((workload) => selectsPodsOf(selector, workload));
  return candidates.length < LONG_LIST ? matching() : graph.share(JSON.stringify([namespace, selector]), matching);
}

function selectorTerm(namespace: string, keys: string, values: string): string {
  return `${namespace}${TERM_SEPARATOR}${keys}${TERM_SEPARATOR}${values}`;
}

/** A selector is filed under all its equalities together or, having none, under each value of one `In`. */
function termsOfSelector(selector: Selector, namespace: string): string[] {
  const anchors = selector.filter(isAnchor);
  const equalities = anchors.filter(({ values }) => values.length === 1);
  const [choice] = anchors;
  if (equalities.length === 0 && choice) {
    return choice.values.map((value) => selectorTerm(namespace, choice.key, filedValue(choice.key, value)));
  }
  const values = equalities.map(({ key, values }) => filedValue(key, values[0] as string));
  return [selectorTerm(namespace, equalities.map(({ key }) => key).join(), values.join())];
}

/**
 * From an object with a pod selector to every workload and Pod in its namespace that matches, owned ones included.
 * `selectorOf` gives null for an object that selects nothing.
 */
export function selection(id: string, sources: readonly string[], selectorOf: Fact<Selector | null>): Link {
  const index: Index = {
    id,
    types: sources,
    terms(source) {
      const selector = selectorOf(source);
      return selector ? termsOfSelector(selector, source.namespace) : NOTHING;
    },
  };
  const groupBySelector = perList((filed): (readonly Entry[])[] =>
    filed.length === 1 ? [filed] : [...Map.groupBy(filed, (source) => JSON.stringify(selectorOf(source))).values()],
  );

  /** Projects the workload's labels onto each set of keys that a selector in its namespace uses. */
  function selectorsMatching(graph: Graph, workload: Entry): readonly Entry[] {
    const matching: (readonly Entry[])[] = [];
    for (const keys of graph.snapshot.branches(index, workload.namespace, ALL)) {
      const values = keys === "" ? [] : keys.split(",").map((key) => filedLabel(workload, key));
      if (values.includes(undefined)) continue;
      const filed = graph.snapshot.lookup(index, selectorTerm(workload.namespace, keys, values.join()), ALL);
      if (!filed?.length) continue;
      for (const alike of groupBySelector(filed, graph)) {
        if (selectsPodsOf(selectorOf(alike[0] as Entry) ?? [], workload)) matching.push(alike);
      }
    }
    return merge(matching);
  }

  return link(
    { sources, targets: WORKLOADS },
    {
      find(graph, source) {
        const selector = selectorOf(source);
        return selector ? workloadsMatching(selector, source.namespace, graph) : NOTHING;
      },
    },
    { find: selectorsMatching },
    [index, podLabelIndex],
  );
}
