apiVersion: v2
name: fencepost-service
description: The Fencepost service, self-hosted on workerd
version: 0.1.0
appVersion: 0.1.0
