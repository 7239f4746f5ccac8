# What `waf_classic.export` wrote at efbef5f.
waf_classic:
  regex_pattern_sets:
    scanners:
      regex_strings: [sqlmap, nikto]
  conditions:
    bad-networks:
      type: ip
      filters:
      - {ip_address: 203.0.113.0/24}
    admin-path:
      type: byte
      filters:
      - {field_to_match: uri, transformation: lowercase, position: starts_with, target_string: /admin}
    scanners:
      type: regex
      filters:
      - field_to_match: header
        header: user-agent
        regex_pattern: {name: scanners}
  rules:
    block-admin:
      conditions:
      - {name: bad-networks}
      - {name: admin-path}
    slow-scanners:
      rate_limit: 100
      conditions:
      - {name: scanners}
  web_acls:
    site:
      default_action: allow
      rules:
        block-admin: {priority: 1, action: block}
        slow-scanners: {priority: 2, action: count}
