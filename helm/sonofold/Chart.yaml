apiVersion: v2
name: sonofold
description: Finds, outlines and classifies masses in breast ultrasound. Research software.
version: 0.4.1
appVersion: 0.4.1
kubeVersion: ">=1.27.0-0"
