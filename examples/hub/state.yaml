# For `berth agent --state`. Expressions read these as state.price and so on.
price: 2.5
region: eu-north
berth:
  maxJobs: 200
