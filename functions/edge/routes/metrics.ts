export const metricRoutes = [];
