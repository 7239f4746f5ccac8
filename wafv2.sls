wafv2:
  wafv2.managed
