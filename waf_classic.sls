waf_classic:
  waf_classic.managed
