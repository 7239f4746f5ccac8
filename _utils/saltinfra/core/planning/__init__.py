"""From a pillar collection to steps: kinds answer questions, the planner decides, writers choose requests."""
