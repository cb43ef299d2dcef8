import { Problem } from "./problem.ts";

export default { fetch: (): Response => new Problem(404, "There is no such route.").toResponse() };
