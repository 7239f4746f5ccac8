# What `wafv2.export` wrote at efbef5f.
wafv2:
  ip_sets:
    blocked: {}
    office:
      addresses: [192.0.2.0/24, 198.51.100.7/32]
  regex_pattern_sets:
    scanners:
      patterns: ['(?i)nikto', '(?i)sqlmap']
  rule_groups:
    hygiene:
      capacity: 100
      rules:
        no-scanners:
          priority: 1
          statement:
            regex_pattern_set_reference_statement:
              name: scanners
              field_to_match:
                single_header: {name: user-agent}
              text_transformations:
              - {priority: 0, type: NONE}
          action: block
  web_acls:
    site:
      default_action: allow
      rules:
        blocked:
          priority: 5
          statement:
            ip_set_reference_statement: {name: blocked}
          action: block
        allow-office:
          priority: 10
          statement:
            ip_set_reference_statement: {name: office}
          action: allow
        hygiene:
          priority: 20
          statement:
            rule_group_reference_statement: {name: hygiene}
        aws-common:
          priority: 30
          statement:
            managed_rule_group_statement: {vendor_name: AWS, name: AWSManagedRulesCommonRuleSet}
          override_action: count
        slow-logins:
          priority: 40
          statement:
            rate_based_statement:
              limit: 100
              aggregate_key_type: IP
              scope_down_statement:
                byte_match_statement:
                  search_string: /login
                  field_to_match: uri_path
                  text_transformations:
                  - {priority: 0, type: LOWERCASE}
                  positional_constraint: STARTS_WITH
          action: block
      tags: {team: web}
