groups:
  - name: cuer
    rules:
      - alert: AgentsSpendHeavily
        expr: sum by (machine_id) (cuer_cost_usd) > 100
        annotations:
          summary: Agents on {{ $labels.machine_id }} have spent over $100 in a day.
      - alert: AgentsUseUnpricedModel
        expr: cuer_unpriced_tokens > 0
        annotations:
          summary: The cost of {{ $labels.model }} on {{ $labels.machine_id }} is not counted.
