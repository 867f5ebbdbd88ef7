variable "label" {
  type = string
}

resource "terraform_data" "machine" {
  input = var.label
}
