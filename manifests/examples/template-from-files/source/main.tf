# This needs no provider, so it imports and builds anywhere. Replace it with your own template.
variable "size" {
  description = "The size of each workspace's machine."
  default     = "small"
}

variable "zones" {
  type    = list(string)
  default = ["a", "b"]
}

module "machine" {
  source = "./modules/machine"
  label  = "${var.size} in ${join(", ", var.zones)}"
}
