export const rolloutRoutes = [];
