export const deliveryRoutes = [];
