octavia:
  octavia.managed
