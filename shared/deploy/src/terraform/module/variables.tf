terraform {
  # For write-only arguments, which keep generated secrets out of the state.
  required_version = ">= 1.11"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 6.46, < 7"
    }
  }
}

variable "environment" {
  description = "The environment of landfall.toml to run."
  type        = string
  default     = null

  validation {
    condition     = contains(keys(local.plan.environments), coalesce(var.environment, local.plan.default_environment))
    error_message = "landfall.toml has no such environment. If it is new, run: landfall template"
  }
}

variable "name" {
  description = "The stack's name, for --stack and for its resources' names. By default, the one in landfall.json."
  type        = string
  default     = null

  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9-]{2,39}$", coalesce(var.name, local.stack.name)))
    error_message = "Give a name of 3 to 40 letters, digits and hyphens, which starts with a letter."
  }
}

variable "tags" {
  description = "Tags for each resource, over those of landfall.toml."
  type        = map(string)
  default     = {}
}

variable "permissions_boundary" {
  description = "The ARN of a policy that bounds each role, in place of landfall.toml's."
  type        = string
  default     = null
}

variable "kms_key" {
  description = "The ARN of a key for the table, the bucket, the queues and the secrets, in place of landfall.toml's. Set it before the first apply, and never change it."
  type        = string
  default     = null
}

variable "log_retention_days" {
  description = "How long the logs are kept."
  type        = number
  default     = 30
}
