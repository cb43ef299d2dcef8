export const policyRoutes = [];
